// A C++ library that ends its caller's thread, which must run the destructor.
#include <cstdio>
#include <pthread.h>

struct Farewell {
    ~Farewell() { std::puts("unwound"); }
};

extern "C" void leave_thread()
{
    Farewell farewell;
    pthread_exit(nullptr);
}
