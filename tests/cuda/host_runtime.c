/* Runs a translated kernel on the CPU. Each thread of a block is a coroutine, which gives way at a barrier. */

#include <math.h>
#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <ucontext.h>

enum { MOST_THREADS = 256, STACK_BYTES = 1 << 16 };

struct { unsigned x; } threadIdx, blockIdx, gridDim;

static ucontext_t scheduler, contexts[MOST_THREADS];
static char stacks[MOST_THREADS][STACK_BYTES], finished[MOST_THREADS];
static void (*kernel)(long long *);
static long long *arguments;
static sigjmp_buf trapped;

void __syncthreads(void) { swapcontext(&contexts[threadIdx.x], &scheduler); }

static void run_thread(void) {
    kernel(arguments);
    finished[threadIdx.x] = 1;
}

static void run_block(unsigned threads) {
    for (unsigned i = 0; i < threads; i++) {
        getcontext(&contexts[i]);
        contexts[i].uc_stack = (stack_t){.ss_sp = stacks[i], .ss_size = STACK_BYTES};
        contexts[i].uc_link = &scheduler;
        makecontext(&contexts[i], run_thread, 0);
        finished[i] = 0;
    }
    while (memchr(finished, 0, threads))
        for (threadIdx.x = 0; threadIdx.x < threads; threadIdx.x++)
            if (!finished[threadIdx.x]) swapcontext(&scheduler, &contexts[threadIdx.x]);
}

static void on_trap(int signal) { siglongjmp(trapped, 1); }

/* Gives 1 if the kernel met undefined behaviour. Its check raises SIGILL on x86, and SIGTRAP on ARM. */
int launch(void (*start)(long long *), unsigned blocks, unsigned threads, long long *values) {
    struct sigaction handler = {.sa_handler = on_trap}, old_illegal, old_trap;
    int failed = 0;
    kernel = start, arguments = values, gridDim.x = blocks;
    sigaction(SIGILL, &handler, &old_illegal);
    sigaction(SIGTRAP, &handler, &old_trap);
    if (sigsetjmp(trapped, 1))
        failed = 1;
    else
        for (blockIdx.x = 0; blockIdx.x < blocks; blockIdx.x++) run_block(threads);
    sigaction(SIGILL, &old_illegal, 0);
    sigaction(SIGTRAP, &old_trap, 0);
    return failed;
}

/* The C library stands in for libdevice. */

#define UNARY(name) \
    float __nv_##name##f(float x) { return name##f(x); } \
    double __nv_##name(double x) { return name(x); }
#define BINARY(name) \
    float __nv_##name##f(float x, float y) { return name##f(x, y); } \
    double __nv_##name(double x, double y) { return name(x, y); }
#define BITCAST(name, old, new) \
    new __nv_##name(old x) { return (union { old before; new after; }){x}.after; }

UNARY(exp) UNARY(expm1) UNARY(log) UNARY(log1p) UNARY(sin) UNARY(cos) UNARY(tan) UNARY(sinh) UNARY(cosh) UNARY(tanh)
UNARY(asin) UNARY(acos) UNARY(atan) UNARY(asinh) UNARY(acosh) UNARY(atanh) UNARY(erf) UNARY(erfc) UNARY(lgamma)
UNARY(floor) UNARY(ceil) UNARY(rint) UNARY(fabs) BINARY(fmod) BINARY(pow) BINARY(atan2)
BITCAST(float_as_int, float, int) BITCAST(int_as_float, int, float)
BITCAST(double_as_longlong, double, long long) BITCAST(longlong_as_double, long long, double)

float __nv_fmaf(float x, float y, float z) { return fmaf(x, y, z); }
double __nv_fma(double x, double y, double z) { return fma(x, y, z); }
float __nv_fmul_rn(float x, float y) { return x * y; }
double __nv_dmul_rn(double x, double y) { return x * y; }
float __nv_fdiv_rn(float x, float y) { return x / y; }
double __nv_ddiv_rn(double x, double y) { return x / y; }
float __nv_fsqrt_rn(float x) { return sqrtf(x); }
double __nv_dsqrt_rn(double x) { return sqrt(x); }

union half { short bits; _Float16 value; };
float __nv_half2float(short x) { return (union half){.bits = x}.value; }
short __nv_float2half_rn(float x) { return (union half){.value = x}.bits; }
