#include "framework/io/enums.hpp"

#include "framework/io/hdf5/types.hpp"

namespace ladle {

bool enums_differ(const ElementType& a, const ElementType& b) {
  for (std::size_t i = 0; i < a.fields.size(); ++i) {
    if (enums_differ(a.fields[i].type, b.fields[i].type)) return true;
  }
  if (!a.is_integer() || a.hdf5_type == b.hdf5_type) return false;
  const hdf5::Session session("compare two types");
  const hdf5::Id first = hdf5::to_hdf5(a), second = hdf5::to_hdf5(b);
  return H5Tget_class(first) == H5T_ENUM && H5Tget_class(second) == H5T_ENUM &&
         hdf5::check(H5Tequal(first, second)) == 0;
}

}  // namespace ladle
