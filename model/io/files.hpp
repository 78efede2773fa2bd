#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "core/limits.hpp"

namespace npusim {

/// The bytes of a file. A large regular file is mapped, so unread parts take no memory. "-" is
/// standard input. Refuses empty files, Git LFS pointers and files over the limit.
class FileBytes {
 public:
  FileBytes(const std::string& path, int64_t limit);
  ~FileBytes();
  FileBytes(const FileBytes&) = delete;
  FileBytes& operator=(const FileBytes&) = delete;

  std::string_view view() const { return view_; }
  /// Gives back the memory of a part of `view` that has been read. It stays readable.
  void release(std::string_view part) const;

 private:
  void load(int descriptor, int64_t limit);

  std::string piped_;
  void* mapping_ = nullptr;
  std::string_view view_;
};

/// The file's text, decoded by decode_text.
std::string read_text_file(const std::string& path, int64_t limit = limits::kTextFileBytes);

/// The file's name without its folder and extension.
std::string stem_of(const std::string& path);
/// In lower case, with the dot.
std::string extension_of(const std::string& path);
/// `relative`, as seen from the folder that holds `file`.
std::string beside(const std::string& file, const std::string& relative);
bool is_file(const std::string& path);
bool same_file(const std::string& left, const std::string& right);

/// Also true for /dev/stdout, and for the file that standard output is redirected to.
bool is_standard_output(const std::string& path);
/// Standard output, an open descriptor, a pipe or a device, which must not be replaced by renaming.
bool is_stream(const std::string& path);

struct OutputFile {
  std::string path;  ///< "-" is standard output.
  std::string text;
  /// Gives further text a piece at a time, so that it need not all be in memory.
  std::function<void(const std::function<void(const std::string&)>&)> rest = nullptr;
};

/// Refuses outputs that would replace an input or each other, or that cannot be created.
void check_outputs(const std::vector<std::string>& outputs, const std::vector<std::string>& inputs);

/// Replaces no file until all of the new ones are written whole.
void write_files(const std::vector<OutputFile>& files);

}  // namespace npusim
