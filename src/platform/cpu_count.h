// The part of goro__cpus_granted that tests can point at files of their own.
#ifndef GORO_PLATFORM_CPU_COUNT_H
#define GORO_PLATFORM_CPU_COUNT_H

// Returns how many of `allowed` CPUs the cgroup's quota leaves. `root` goes before every path, and
// is "" for the real files. Whatever cannot be read or understood sets no limit.
int goro__cpus_granted_under(const char *root, int allowed);

#endif
