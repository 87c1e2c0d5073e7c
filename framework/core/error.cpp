#include "framework/core/error.hpp"

#include <filesystem>
#include <new>

namespace ladle {

Error to_error(const std::exception_ptr& exception) {
  try {
    std::rethrow_exception(exception);
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return {Error::Kind::out_of_memory, "the host ran out of memory. Lower --host-memory."};
  } catch (const std::exception& error) {
    return {Error::Kind::failed, error.what()};
  }
}

void fail_assertion(const char* condition, const char* file, int line) {
  fail("internal error at {}:{}: expected {}. Please report this, with the job file.",
       std::filesystem::path(file).filename().string(), line, condition);
}

}  // namespace ladle
