// The kind of work that the argument names, for long enough that starting the program is a small part of the whole.
#include "steps.h"

#define WORK(kind)                   \
  if (std::string(argv[1]) == #kind) \
    for (int i = 0; i < 300 * size_of_##kind; i++) benchmark::DoNotOptimize(kind())

int main(int, char** argv) {
  prepare();
  WORK(arithmetic);
  WORK(counting);
  WORK(objects);
  WORK(sorting);
  WORK(encoding);
  WORK(matching);
}
