/* SIGINT, SIGTERM, SIGUSR1 and SIGUSR2 all ask a bake to save and stop. They are blocked and polled, since PoCL's
 * compiler replaces any handler. */
#pragma once

enum { STATUS_STOPPED = 75 }; /* the exit status of a bake that stopped early and was saved */

/* Call it before any thread starts. */
void signals_block(void);

/* For a command that loads no OpenCL driver. From this call on, the stop signals and SIGHUP are only recorded,
 * whichever thread they reach. It may be called at any time. */
void signals_catch(void);

/* Call it in a child process that is about to run another program. */
void signals_unblock(void);

/* Returns the first stop signal that arrived, or 0 if none has. Any thread may call it at any rate. */
int signals_received(void);

/* Waits for the next stop signal and returns it, or 0 after `seconds`. */
int signals_wait(double seconds);
