// Finds a function of the driver on its first call.

#include <dlfcn.h>

// As forward.h lays it out.
struct slot {
    void* function;
    const char* name;
};

// CUDA_ERROR_NO_DEVICE
static int no_driver(void) {
    return 100;
}

// CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER
static int old_driver(void) {
    return 36;
}

__attribute__((visibility("hidden"))) void* provium_find(struct slot* slot) {
    void* driver = dlopen("libcuda.so.1", RTLD_LAZY);
    if (!driver) return no_driver;
    void* function = dlsym(driver, slot->name);
    if (!function) return old_driver;
    __atomic_store_n(&slot->function, function, __ATOMIC_RELEASE);
    return function;
}
