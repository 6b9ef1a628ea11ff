#include "diag/recorder/output.h"

#include "platform/os.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

// A child that runs another goro program inherits the variables that name its parent's files. A
// record lock keeps it out of them, and unlike flock it does not pass to a child.
static int claim_and_empty(int file) {
    struct stat status;
    if (fstat(file, &status) != 0) return -errno;
    if (!S_ISREG(status.st_mode)) return 0;
    long locked = SYSTEM_CALL(SYS_fcntl, file, F_SETLK, &(struct flock){.l_type = F_WRLCK});
    if (locked == -EAGAIN || locked == -EACCES) return -EBUSY;
    return (int)SYSTEM_CALL(SYS_ftruncate, file, 0);
}

int goro__output_open(const char *path) {
    if (!path) return -EINVAL;
    int file = (int)SYSTEM_CALL(SYS_openat, AT_FDCWD, path,
                                O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY, 0666);
    int error = file < 0 ? 0 : claim_and_empty(file);
    return error ? goro__output_close(file, error) : file;
}

int goro__output_write(int file, const void *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        long written = SYSTEM_CALL(SYS_write, file, (const char *)bytes + done, size - done);
        if (written < 0 && written != -EINTR) return (int)written;
        if (written > 0) done += (size_t)written;
    }
    return 0;
}

int goro__output_close(int file, int error) {
    long closed = SYSTEM_CALL(SYS_close, file);
    return error || closed == -EINTR ? error : (int)closed;
}
