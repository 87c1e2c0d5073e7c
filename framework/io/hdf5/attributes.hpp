#pragma once

#include "framework/io/dataset.hpp"
#include "framework/io/hdf5/library.hpp"

// Every function here needs a Session.
namespace ladle::hdf5 {

// Nothing if there is none of that name, or it is neither numbers nor text.
std::optional<AttributeValue> get_attribute(hid_t object, const std::string& name);

// Replaces any of that name. Numbers keep its type where that holds them exactly.
void set_attribute(hid_t object, const std::string& name, const AttributeValue& value);

// Returns the names of those that it left out, because they hold references.
std::vector<std::string> copy_attributes(hid_t from, hid_t to);

Id text_type();  // UTF-8, of any length

}  // namespace ladle::hdf5
