// The program allocates through mimalloc. Libraries leave that choice to their host.
#include <mimalloc.h>

#include <new>

namespace {

/// Touching fresh memory page by page takes a quarter of a short run, so huge pages are asked for.
void ask_for_huge_pages(int /*count*/, char** /*words*/, char** /*environment*/) {
  mi_option_enable(mi_option_large_os_pages);
}

/// Runs before SystemC's own start-up, which fills 3 MB.
[[gnu::section(".preinit_array"), gnu::used]] const auto kSetUp = &ask_for_huge_pages;

}  // namespace

// mimalloc's own operator new would abort, not throw, when memory runs out.
void* operator new(size_t size) {
  if (void* const memory = mi_malloc(size)) return memory;
  throw std::bad_alloc();
}
void* operator new[](size_t size) { return operator new(size); }
void operator delete(void* memory) noexcept { mi_free(memory); }
void operator delete[](void* memory) noexcept { mi_free(memory); }
void operator delete(void* memory, size_t /*size*/) noexcept { mi_free(memory); }
void operator delete[](void* memory, size_t /*size*/) noexcept { mi_free(memory); }
