/* Stands in for spark-submit: prints its arguments, one to a line, and exits. */
#include <stdio.h>

int main(int argc, char **argv) {
  for (int i = 1; i < argc; i++) puts(argv[i]);
  return 0;
}
