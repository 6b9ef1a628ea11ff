#include "io/socket_file.h"

#include <goro/base.h>

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct socket_file {
    dev_t device;
    ino_t inode;
    char path[];
};

struct socket_file *goro__socket_file_note(const char *path) {
    int saved_errno = errno;
    size_t size = strlen(path) + 1;
    struct stat status;
    struct socket_file *file = lstat(path, &status) ? NULL : malloc(sizeof *file + size);
    if (file) {
        file->device = status.st_dev;
        file->inode = status.st_ino;
        memcpy(file->path, path, size);
    }
    errno = saved_errno;
    return file;
}

void goro__socket_file_remove(struct socket_file *file) {
    int saved_errno = errno;
    struct stat status;
    if (!lstat(file->path, &status) && status.st_dev == file->device &&
        status.st_ino == file->inode) {
        unlink(file->path);
    }
    free(file);
    errno = saved_errno;
}
