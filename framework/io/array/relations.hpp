#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "framework/io/array/array.hpp"

namespace ladle {

// What a file says of how a dataset belongs with others.
struct Relations {
  enum class Role {
    data,
    label,      // says what another dataset's values or columns are
    dimension,  // only gives an axis its name
    ends,       // of each row's values in the dataset `ragged`
    counts,     // of each row's values along the dimension `ragged`
  };

  // A dataset on which the values depend for their meaning.
  struct Label {
    std::string path;
    std::string what;     // for messages: "categories"
    std::string field;    // that it is for, in records
    bool copied = false;  // to an output, beside the values

    bool operator==(const Label&) const = default;
  };

  Role role = Role::data;
  std::string ragged;
  // The paths of the dimension scales of its first axis, and of the others.
  std::vector<std::string> row_axes;
  std::vector<std::string> other_axes;
  std::vector<Label> labels;
  std::map<std::string, std::uint64_t> attributes;       // a hash of each that is not about storage
  std::map<std::string, std::string> unreadable_fields;  // that its type leaves out, and why
  bool by_matlab = false;                                // whose vectors have two axes

  bool operator==(const Relations&) const = default;
};

inline const Relations& relations_of(const std::shared_ptr<const Relations>& relations) {
  static const Relations none;
  return relations ? *relations : none;
}
inline const Relations& relations_of(const Array& array) {
  return relations_of(array.info().relations);
}

// MATLAB gives a vector two axes, so only its use can tell it from a matrix of one row.
inline bool is_matlab_row(const Array& array) {
  return relations_of(array).by_matlab && array.shape().size() == 2 && array.rows() == 1;
}

// A hash of a dataset's values; 0 if there is no such dataset.
std::uint64_t content_hash(const ObjectName& dataset);

// The rows of each dataset with an axis, or sparse matrix, that is `top` or lies below it, by path.
std::map<std::string, Index> rows_below(const ObjectName& top);

}  // namespace ladle
