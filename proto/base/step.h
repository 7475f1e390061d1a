/* A step is a place between two stores or calls that another process can see, named for what has
 * been done by then. The tests in tests/fault/steps/ have a build of their own, in which they stop
 * a process at each step and kill it or a peer. In the product a step is nothing. */
#pragma once

#ifdef WITH_STEPS
void step_reach(const char *name);
#define STEP(name) step_reach(name)
#else
#define STEP(name) ((void)0)
#endif
