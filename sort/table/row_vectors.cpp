#include "sort/table/row_vectors.hpp"

#include <set>

#include "framework/io/array/relations.hpp"
#include "framework/io/elements/meaning.hpp"

namespace ladle::sort {
namespace {

Index length_of(const Array& array) {
  return is_matlab_row(array) ? array.columns() : array.rows();
}

class Standing final : public Array {
 public:
  explicit Standing(ArrayPtr row) : Array(turned(row->info())), row_(std::move(row)) {}

  DecodeNeed decode_need(int threads) const override { return row_->decode_need(threads); }

  void read(const Box& box, Layout layout, HostBytes to, ReadContext& context) const override {
    row_->read({box.columns, box.rows}, layout, to, context);
  }

 private:
  static ArrayInfo turned(ArrayInfo info) {
    info.shape = {info.shape[1]};
    info.layout = Layout::row_major;
    return info;
  }

  ArrayPtr row_;
};

// Calls visit(name, array) for each of the entry's.
template <class Visit>
void for_each_array(Entry& entry, const std::string& key, const Visit& visit) {
  if (entry.array) visit(key, entry.array);
  for (Entry::Member& member : entry.members) {
    if (member.array) visit(member.name, member.array);
  }
}

}  // namespace

ArrayPtr standing(ArrayPtr array) {
  return is_matlab_row(*array) ? std::make_shared<Standing>(std::move(array)) : array;
}

// A file whose key has one value cannot tell its vectors from its rows, but the others can.
void stand_row_vectors(std::vector<Entry>& entries, const std::string& key) {
  std::set<std::string> vectors;
  for (Entry& entry : entries) {
    Index rows = 1;
    for_each_array(entry, key, [&](const std::string& name, const ArrayPtr& array) {
      if (name == key) rows = length_of(*array);
    });
    for_each_array(entry, key, [&](const std::string& name, const ArrayPtr& array) {
      const bool is_text = name != key && meaning_of(array->type()).characters;
      if (rows != 1 && is_matlab_row(*array) && array->columns() == rows && !is_text) {
        vectors.insert(name);
      }
    });
  }
  for (Entry& entry : entries) {
    for_each_array(entry, key, [&](const std::string& name, ArrayPtr& array) {
      if (vectors.contains(name)) array = standing(array);
    });
  }
}

}  // namespace ladle::sort
