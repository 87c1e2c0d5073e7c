#include "framework/core/element_type.hpp"

#include <algorithm>

#include "framework/core/error.hpp"

namespace ladle {

Index element_count(const Shape& shape) {
  Index count = 1;
  for (const Index extent : shape) count = checked_multiply(count, extent);
  return count;
}

std::string format_shape(const Shape& shape) {
  std::string text;
  for (const Index extent : shape) text += fmt::format("{}{}", text.empty() ? "" : ", ", extent);
  return "(" + text + ")";
}

std::string ElementType::name() const {
  switch (kind) {
    case Kind::signed_integer:
      return fmt::format("int{}", 8 * size);
    case Kind::unsigned_integer:
      return fmt::format("uint{}", 8 * size);
    case Kind::floating:
      return fmt::format("float{}", 8 * size);
    case Kind::complex:
      return fmt::format("complex{}", 8 * size);
    case Kind::string:
      return fmt::format("S{}", size);
    case Kind::record:
      return fmt::format("a record of {} fields in {} bytes", fields.size(), size);
    case Kind::opaque:
      break;
  }
  return fmt::format("V{}", size);
}

bool same_layout(const ElementType& a, const ElementType& b) {
  const auto same_field = [](const Field& x, const Field& y) {
    return x.name == y.name && x.offset == y.offset && x.shape == y.shape &&
           same_layout(x.type, y.type);
  };
  return a.kind == b.kind && a.size == b.size &&
         std::equal(a.fields.begin(), a.fields.end(), b.fields.begin(), b.fields.end(), same_field);
}

}  // namespace ladle
