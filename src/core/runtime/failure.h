#ifndef DETPICK_RUNTIME_FAILURE_H
#define DETPICK_RUNTIME_FAILURE_H

#include <stdexcept>

namespace detpick {

// A refusal whose message is written for the user. R's call_core() turns it into a detpick_error.
// Outcomes that need a column's or a group's name travel in result structs instead.
class Failure : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace detpick

#endif
