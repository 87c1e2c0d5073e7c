#pragma once

#include "framework/io/dataset.hpp"
#include "scheduler/jobfile/value.hpp"

namespace ladle::scheduler {

// The variables of this process that paths in `text` can name.
Environment variables_in(const std::string& text);

// These expand ~ and ${NAME}, and start relative paths at the job file's folder.
Path read_path(const Value& value);
Source read_source(const Value& value);
OutputName read_output(const Value& value);  // a link stands for the file that it leads to

// A spelling that parse_dtype() reads.
std::string read_dtype(const Value& value);

// A path inside an HDF5 file, with one leading slash and no trailing one.
std::string read_object_path(const Value& value, const std::string& text);

// The one name of a file, which need not exist: absolute, and with every link followed.
Path resolve(const Path& path);

}  // namespace ladle::scheduler
