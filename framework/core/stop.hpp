#pragma once

namespace ladle {

// Asks the running job to stop at its next transfer. Safe in a signal handler.
void request_stop();
void clear_stop_request();
bool stop_requested();

// Throws an Error of kind `interrupted` once a stop was requested.
void stop_if_requested();

}  // namespace ladle
