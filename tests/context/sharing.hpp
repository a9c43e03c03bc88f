#pragma once

#include "context/on_a_driver.hpp"

namespace cuvio::test {

class Sharing : public OnADriver {};

}  // namespace cuvio::test
