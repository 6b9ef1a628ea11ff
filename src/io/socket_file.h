// The file that binding a Unix socket leaves behind.
#ifndef GORO_IO_SOCKET_FILE_H
#define GORO_IO_SOCKET_FILE_H

// Notes which file is at `path` now. Returns NULL if it cannot.
struct socket_file *goro__socket_file_note(const char *path);

// Removes the file, unless the path has come to name another, and frees the note.
void goro__socket_file_remove(struct socket_file *file);

#endif
