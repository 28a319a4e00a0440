// What Debian 12's LLVM takes from a newer glibc and libstdc++ than those of manylinux_2_28. Its imports are renamed to
// these, so that nothing else in a process gets them.
#define _GNU_SOURCE
#include <link.h>
#include <stdbool.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>

// Before glibc 2.33 these are linked statically.
int assay_stat(const char *path, struct stat *status) { return stat(path, status); }
int assay_lstat(const char *path, struct stat *status) { return lstat(path, status); }
int assay_fstat(int file, struct stat *status) { return fstat(file, status); }
int assay_stat64(const char *path, struct stat64 *status) { return stat64(path, status); }
int assay_lstat64(const char *path, struct stat64 *status) { return lstat64(path, status); }
int assay_fstat64(int file, struct stat64 *status) { return fstat64(file, status); }
int assay_mknod(const char *path, mode_t mode, dev_t device) { return mknod(path, mode, device); }

// False is always safe: it makes reference counts atomic.
char assay___libc_single_threaded;

// Only the timers of LLVM's passes ask for the heap's size.
struct heap {
  size_t counts[10];
} assay_mallinfo2(void) {
  return (struct heap){0};
}

unsigned assay_arc4random(void) {
  unsigned value;
  if (getrandom(&value, sizeof value, 0) != sizeof value) __builtin_trap();
  return value;
}

// Since glibc 2.34 a program leaves its constructors to libc, and older ones expect a function that runs them.
typedef void Constructor(int, char **, char **);
int __libc_start_main(void *main, int count, char **arguments, Constructor *, void *, void *, void *);

static void construct(int count, char **arguments, char **environment) {
  const struct link_map *program = _r_debug.r_map;
  size_t start = 0, size = 0;
  for (const ElfW(Dyn) *entry = program->l_ld; entry->d_tag != DT_NULL; entry++) {
    if (entry->d_tag == DT_INIT_ARRAY) start = program->l_addr + entry->d_un.d_ptr;
    if (entry->d_tag == DT_INIT_ARRAYSZ) size = entry->d_un.d_val;
  }
  for (Constructor **next = (Constructor **)start; (size_t)next < start + size; next++)
    (*next)(count, arguments, environment);
}

int assay___libc_start_main(void *main, int count, char **arguments, void *, void *end, void *unload, void *stack) {
  return __libc_start_main(main, count, arguments, construct, end, unload, stack);
}

// The C++ library, by its mangled names.
#define EXCEPTION_PTR(member) "_ZNSt15__exception_ptr13exception_ptr" member
#define STRINGSTREAM(member) "_ZNSt7__cxx1118basic_stringstreamIcSt11char_traitsIcESaIcEE" member

void copy_exception(void **to, void **from) __asm__(EXCEPTION_PTR("C1ERKS0_"));
void destroy_exception(void **) __asm__(EXCEPTION_PTR("D1Ev"));
void make_stream_with_mode(void *, int) __asm__(STRINGSTREAM("C1ESt13_Ios_Openmode"));
void __cxa_throw_bad_array_new_length(void);

void retain_exception(void **) __asm__("assay_" EXCEPTION_PTR("9_M_addrefEv"));
void retain_exception(void **pointer) { copy_exception(&(void *){0}, pointer); }

void release_exception(void **) __asm__("assay_" EXCEPTION_PTR("10_M_releaseEv"));
void release_exception(void **pointer) { destroy_exception(pointer); }

void make_stream(void *) __asm__("assay_" STRINGSTREAM("C1Ev"));
void make_stream(void *stream) {
  enum { IN = 8, OUT = 16 };
  make_stream_with_mode(stream, IN | OUT);
}

void assay__ZSt28__throw_bad_array_new_lengthv(void) { __cxa_throw_bad_array_new_length(); }

// A `type_info` is a table of methods and then a name.
bool assay__ZNSt19_Sp_make_shared_tag5_S_eqERKSt9type_info(const char *const type[2]) {
  return strcmp(type[1], "St19_Sp_make_shared_tag") == 0;
}
