// Linked into every program of a coverage build, with --wrap=_exit. A fatal error ends by _exit,
// which would otherwise lose the counts.
void __gcov_dump(void);
_Noreturn void __real__exit(int status);
_Noreturn void __wrap__exit(int status);

void __wrap__exit(int status) {
    __gcov_dump();
    __real__exit(status);
}
