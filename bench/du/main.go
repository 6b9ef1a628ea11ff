// The Go twin of examples/du.c, for timing: the same walk and the same system calls, without the
// progress display or paths longer than PATH_MAX. See compare.sh.
package main

import (
	"fmt"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"unsafe"
)

const noFollow = 0x100 // AT_SYMLINK_NOFOLLOW

var (
	walkers sync.WaitGroup
	slots   = make(chan struct{}, 4*runtime.GOMAXPROCS(0))
	total   atomic.Int64
	lock    sync.Mutex
	linked  = map[[2]uint64]bool{}
)

func check(path string, err error) bool {
	if err != nil {
		fmt.Fprintf(os.Stderr, "du: cannot read %s: %v\n", path, err)
	}
	return err == nil
}

// statAt is fstatat, which package syscall does not offer on every architecture.
func statAt(folder int, name string, status *syscall.Stat_t) error {
	number := uintptr(262)
	if runtime.GOARCH == "arm64" {
		number = 79
	}
	text, _ := syscall.BytePtrFromString(name)
	_, _, errno := syscall.Syscall6(number, uintptr(folder), uintptr(unsafe.Pointer(text)),
		uintptr(unsafe.Pointer(status)), noFollow, 0, 0)
	if errno != 0 {
		return errno
	}
	return nil
}

func isFolder(status *syscall.Stat_t) bool {
	return status.Mode&syscall.S_IFMT == syscall.S_IFDIR
}

func blocksOf(status *syscall.Stat_t) int64 {
	if status.Nlink > 1 && !isFolder(status) {
		lock.Lock()
		defer lock.Unlock()
		identity := [2]uint64{status.Dev, status.Ino}
		if linked[identity] {
			return 0
		}
		linked[identity] = true
	}
	return status.Blocks
}

func walk(path string) {
	descriptor, err := syscall.Open(path, syscall.O_DIRECTORY|syscall.O_CLOEXEC, 0)
	if !check(path, err) {
		return
	}
	folder := os.NewFile(uintptr(descriptor), path)
	defer folder.Close()
	names, err := folder.Readdirnames(0)
	check(path, err)
	var blocks int64
	var status syscall.Stat_t
	for _, name := range names {
		if !check(name, statAt(descriptor, name, &status)) {
			continue
		}
		blocks += blocksOf(&status)
		if !isFolder(&status) {
			continue
		}
		select {
		case slots <- struct{}{}:
			walkers.Go(func() {
				walk(path + "/" + name)
				<-slots
			})
		default:
			walk(path + "/" + name)
		}
	}
	total.Add(blocks)
}

func main() {
	var status syscall.Stat_t
	if len(os.Args) != 2 || !check(os.Args[1], syscall.Lstat(os.Args[1], &status)) {
		fmt.Fprintln(os.Stderr, "usage: du FOLDER")
		os.Exit(2)
	}
	total.Add(status.Blocks)
	walk(os.Args[1])
	walkers.Wait()
	fmt.Printf("%d\t%s\n", (total.Load()+1)/2, os.Args[1])
}
