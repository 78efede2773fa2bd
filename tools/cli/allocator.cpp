// The program allocates through mimalloc. Libraries leave that choice to their host.
#include <mimalloc.h>

#include <new>

namespace {

/// Touching fresh memory page by page takes a quarter of a short run, so huge pages are asked for.
/// Without a handler, mimalloc would abort where memory runs out.
void set_up_allocator(int /*count*/, char** /*words*/, char** /*environment*/) {
  mi_option_enable(mi_option_large_os_pages);
  std::set_new_handler([] { throw std::bad_alloc(); });
}

/// Runs before SystemC's own start-up, which fills 3 MB.
[[gnu::section(".preinit_array"), gnu::used]] const auto kSetUp = &set_up_allocator;

}  // namespace
