#include "io/files.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>

#include "core/errors.hpp"
#include "io/encoding.hpp"
#include "io/text.hpp"

namespace npusim {
namespace {

namespace fs = std::filesystem;

using OpenFile = std::unique_ptr<FILE, int (*)(FILE*)>;

std::string last_error() { return std::generic_category().message(errno); }

void check_size(int64_t size, int64_t limit) {
  if (size > limit) fail("the file is larger than the limit of {}", to_text(Bytes(limit)));
}

bool write_all(FILE* file, const OutputFile& output) {
  bool whole = file != nullptr;
  const auto write = [&](const std::string& text) {
    whole = whole && std::fwrite(text.data(), 1, text.size(), file) == text.size();
  };
  write(output.text);
  if (output.rest) output.rest(write);
  return whole && std::fflush(file) == 0;
}

fs::path resolved(const std::string& path) {
  std::error_code error;
  const fs::path result = fs::weakly_canonical(fs::absolute(path, error), error);
  return error ? fs::path(path) : result;
}

/// Whether a path leads through /proc/PID/fd, as /dev/stdout and /dev/fd/3 do.
bool names_a_descriptor(fs::path path) {
  std::error_code error;
  for (int64_t links = 0; links < limits::kNesting && !error; ++links) {
    const fs::path folder = fs::canonical(fs::absolute(path, error).parent_path(), error);
    if (starts_with(folder.native(), "/proc/") && folder.filename() == "fd") return true;
    path = folder / fs::read_symlink(path, error);
  }
  return false;
}

/// A file written beside its target, and removed again unless it is committed.
class StagedFile {
 public:
  explicit StagedFile(const std::string& path)
      : path_(path),
        target_(resolved(path)),
        staged_(fmt::format("{}.{}.partial", target_.string(), getpid())) {}
  ~StagedFile() { std::remove(staged_.c_str()); }
  StagedFile(const StagedFile&) = delete;
  StagedFile& operator=(const StagedFile&) = delete;

  void write(const OutputFile& output) const {
    const OpenFile file(std::fopen(staged_.c_str(), "wbx"), std::fclose);
    check(write_all(file.get(), output));
    struct stat old {};
    if (stat(target_.c_str(), &old) == 0) fchmod(fileno(file.get()), old.st_mode);
  }
  void commit() const { check(std::rename(staged_.c_str(), target_.c_str()) == 0); }

 private:
  void check(bool done) const {
    if (!done) fail_at(path_, "cannot write: {}", last_error());
  }

  std::string path_;
  fs::path target_;
  std::string staged_;
};

void write_stream(const OutputFile& output) {
  const bool is_ours = is_standard_output(output.path);
  const OpenFile opened(is_ours ? nullptr : std::fopen(output.path.c_str(), "ab"), std::fclose);
  if (!write_all(is_ours ? stdout : opened.get(), output)) {
    fail_at(output.path == "-" ? "standard output" : output.path, "cannot write: {}", last_error());
  }
}

}  // namespace

FileBytes::FileBytes(const std::string& path, int64_t limit) {
  const OpenFile file(path == "-" ? nullptr : std::fopen(path.c_str(), "rb"), std::fclose);
  at_place(path, [&] {
    if (path != "-" && !file) fail("cannot open: {}", last_error());
    load(file ? fileno(file.get()) : STDIN_FILENO, limit);
    if (view_.empty()) fail("the file is empty");
    if (starts_with(view_, "version https://git-lfs")) {
      fail("this is a Git LFS pointer, not the file itself; fetch it with 'git lfs pull'");
    }
  });
}

void FileBytes::load(int descriptor, int64_t limit) {
  struct stat status {};
  if (fstat(descriptor, &status) != 0) fail("cannot read: {}", last_error());
  if (S_ISDIR(status.st_mode)) fail("this is a folder, not a file");
  check_size(status.st_size, limit);
  if (S_ISREG(status.st_mode) && status.st_size > kMiB) {
    void* const mapping = mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (mapping == MAP_FAILED) fail("cannot read: {}", last_error());
    mapping_ = mapping;
    view_ = {static_cast<const char*>(mapping_), static_cast<size_t>(status.st_size)};
    return;
  }
  std::array<char, 16 * kKiB> block{};
  for (ssize_t size = 0; (size = read(descriptor, block.data(), block.size())) != 0;) {
    if (size < 0) fail("cannot read: {}", last_error());
    piped_.append(block.data(), size);
    check_size(count_of(piped_), std::min(limit, limits::kOnnxStructureBytes));
  }
  view_ = piped_;
}

void FileBytes::release(std::string_view part) const {
  if (mapping_ == nullptr) return;
  const int64_t start = part.data() - view_.data();
  const int64_t in_page = start % sysconf(_SC_PAGESIZE);
  madvise(static_cast<char*>(mapping_) + start - in_page, part.size() + in_page, MADV_DONTNEED);
}

FileBytes::~FileBytes() {
  if (mapping_ != nullptr) munmap(mapping_, view_.size());
}

std::string read_text_file(const std::string& path, int64_t limit) {
  const FileBytes bytes(path, limit);
  return at_place(path, [&] { return decode_text(bytes.view()); });
}

std::string stem_of(const std::string& path) { return fs::path(path).stem().string(); }

std::string extension_of(const std::string& path) {
  return lower(fs::path(path).extension().string());
}

std::string beside(const std::string& file, const std::string& relative) {
  return (fs::path(file).parent_path() / relative).string();
}

bool is_standard_output(const std::string& path) {
  struct stat named {};
  struct stat output {};
  return path == "-" ||
         (stat(path.c_str(), &named) == 0 && fstat(STDOUT_FILENO, &output) == 0 &&
          named.st_dev == output.st_dev && named.st_ino == output.st_ino &&
          (!S_ISCHR(named.st_mode) || names_a_descriptor(path) || isatty(STDOUT_FILENO) != 0));
}

bool is_stream(const std::string& path) {
  std::error_code ignored;
  return is_standard_output(path) || names_a_descriptor(path) ||
         fs::is_other(fs::status(path, ignored));
}

bool is_file(const std::string& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

bool same_file(const std::string& left, const std::string& right) {
  std::error_code ignored;
  return fs::equivalent(left, right, ignored) || resolved(left) == resolved(right);
}

void check_outputs(const std::vector<std::string>& outputs,
                   const std::vector<std::string>& inputs) {
  for (size_t i = 0; i < outputs.size(); ++i) {
    const std::string& path = outputs[i];
    for (size_t earlier = 0; earlier < i; ++earlier) {
      if (same_file(path, outputs[earlier]) ||
          (is_standard_output(path) && is_standard_output(outputs[earlier]))) {
        fail_at(path == "-" ? "standard output" : path, "two outputs cannot go to one place");
      }
    }
    for (const std::string& input : inputs) {
      if (is_file(path) && same_file(path, input))
        fail_at(path, "this output would overwrite an input");
    }
    if (is_stream(path)) continue;
    std::error_code ignored;
    if (fs::is_directory(path, ignored)) fail_at(path, "cannot write: this is a folder");
    if (access(resolved(path).parent_path().c_str(), W_OK) != 0 ||
        (is_file(path) && access(path.c_str(), W_OK) != 0)) {
      fail_at(path, "cannot write: {}", last_error());
    }
  }
}

void write_files(const std::vector<OutputFile>& files) {
  std::vector<std::unique_ptr<StagedFile>> staged;
  for (const OutputFile& file : files) {
    if (is_stream(file.path)) continue;
    staged.push_back(std::make_unique<StagedFile>(file.path));
    staged.back()->write(file);
  }
  for (const auto& file : staged) file->commit();
  for (const OutputFile& file : files) {
    if (is_stream(file.path)) write_stream(file);
  }
}

}  // namespace npusim
