// What a nightly rustc links into an offload program, written out in C. It prints y = 2x + y.
// With an argument it calls a function of OpenMP's instead.

#include <stdint.h>
#include <stdio.h>
#include <string.h>

struct entry { uint64_t reserved; uint16_t version, kind; uint32_t flags; const void *address, *name; uint64_t size, data; void *aux; };
struct image { const char *start, *end; const struct entry *first, *last; };
struct descriptor { int32_t count; const struct image *images; const struct entry *first, *last; };
struct args {
    uint32_t version, count;
    void **bases, **pointers;
    const int64_t *sizes, *types;
    void *names, *mappers;
    uint64_t trip_count, flags;
    uint32_t grid[3], block[3], shared_bytes;
};

void __tgt_register_lib(const struct descriptor *);
void __tgt_target_data_begin_mapper(void *, int64_t, int32_t, void **, void **, const int64_t *, const int64_t *, void *, void *);
void __tgt_target_data_end_mapper(void *, int64_t, int32_t, void **, void **, const int64_t *, const int64_t *, void *, void *);
int32_t __tgt_target_kernel(void *, int64_t, int32_t, int32_t, const void *, struct args *);
void *omp_target_alloc(size_t, int);

// The stand-in driver supplies the body.
static const char ptx[] = ".version 7.0\n.target sm_70\n.address_size 64\n"
                          ".visible .entry saxpy(.param .f32 a, .param .u64 x, .param .u64 y, .param .u32 n) { ret; }";
static const char region;
static const struct entry entry = {.version = 1, .kind = 1, .address = &region, .name = "saxpy"};
static const struct image image = {ptx, ptx + sizeof ptx - 1, &entry, &entry + 1};
static const struct descriptor descriptor = {1, &image, &entry, &entry + 1};

int main(int argc, char **argv) {
    if (argc > 1) return !omp_target_alloc(strlen(argv[1]), 0);
    __tgt_register_lib(&descriptor);

    float x[3] = {1, 2, 3}, y[3] = {10, 20, 30};
    uintptr_t a = 0x40000000, n = 3;
    void *bases[] = {(void *)a, x, y, (void *)n}, *pointers[] = {&a, x, y, &n};
    const int64_t sizes[] = {4, sizeof x, sizeof y, 4};
    const int64_t begin[] = {0x300, 1, 1, 0x300}, launch[] = {0x320, 0x20, 0x20, 0x320}, end[] = {0, 0, 2, 0};
    struct args args = {3, 4, bases, pointers, sizes, launch, .flags = 1 << 6, .grid = {1, 1, 1}, .block = {32, 1, 1}};

    __tgt_target_data_begin_mapper(NULL, -1, 4, bases, pointers, sizes, begin, NULL, NULL);
    __tgt_target_kernel(NULL, -1, 1, 32, &region, &args);
    __tgt_target_data_end_mapper(NULL, -1, 4, bases, pointers, sizes, end, NULL, NULL);
    printf("%g %g %g\n", y[0], y[1], y[2]);
}
