// How pages name and show a result's figures where each stands alone.
#pragma once

#include "results/table.hpp"

namespace npusim {

/// For the figure with this JSON key. An unknown key is its own title.
Field field_of_figure(std::string_view key);

/// In text, an indented title qualifies the one above it. Side by side, each must be whole.
std::vector<Figure> with_whole_titles(std::vector<Figure> figures);

}  // namespace npusim
