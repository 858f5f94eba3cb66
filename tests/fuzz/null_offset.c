/* The end of an empty array is a null pointer plus 0. C2y defines that, and gcc accepts it, but clang's older
 * sanitizers report it with the real overflows of pointers. This lets only that case pass. */
#include <stdint.h>

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the sanitizer and the linker choose the names
void __ubsan_handle_pointer_overflow_abort(void *place, uintptr_t base, uintptr_t result);

void __wrap___ubsan_handle_pointer_overflow(void *place, uintptr_t base, uintptr_t result)
{
    if (base || result)
        __ubsan_handle_pointer_overflow_abort(place, base, result);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
