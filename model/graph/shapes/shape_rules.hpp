#pragma once

#include "graph/operators.hpp"

/// The shape rules that the operator table points to.
namespace npusim::rules {

using Types = std::vector<TensorType>;

// window.cpp
Types conv(const Signature& node);
Types pool(const Signature& node);

// contraction.cpp
Types matrix_product(const Signature& node);

// experts.cpp
Types expert_product(const Signature& node);

// arithmetic_rules.cpp
Types same(const Signature& node);
Types broadcasting(const Signature& node);
Types comparison(const Signature& node);
Types where(const Signature& node);
Types cast(const Signature& node);
Types channel_norm(const Signature& node);
Types axis_norm(const Signature& node);
Types reduce(const Signature& node);
Types top_k(const Signature& node);

// movement_rules.cpp
Types reshape(const Signature& node);
Types flatten(const Signature& node);
Types squeeze(const Signature& node);
Types unsqueeze(const Signature& node);
Types transpose(const Signature& node);
Types concat(const Signature& node);
Types split(const Signature& node);
Types slice(const Signature& node);
Types pad(const Signature& node);
Types expand(const Signature& node);
Types tile(const Signature& node);
Types depth_to_space(const Signature& node);
Types space_to_depth(const Signature& node);
Types resize(const Signature& node);

// indexed_rules.cpp
Types gather(const Signature& node);
Types gather_elements(const Signature& node);
Types gather_nd(const Signature& node);
Types scatter_elements(const Signature& node);
Types scatter_nd(const Signature& node);
Types one_hot(const Signature& node);
Types grid_sample(const Signature& node);
Types roi_align(const Signature& node);
Types tensor_scatter(const Signature& node);
Types max_unpool(const Signature& node);
Types reverse_sequence(const Signature& node);
Types columns_to_image(const Signature& node);

// sequence_rules.cpp
Types recurrent(const Signature& node);
Types fourier(const Signature& node);

// linear_attention.cpp
Types linear_attention(const Signature& node);

// selection_rules.cpp
Types non_zero(const Signature& node);
Types suppression(const Signature& node);

void require_rank(const Signature& node, size_t input, int64_t at_least);

}  // namespace npusim::rules
