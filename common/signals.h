/* SIGINT, SIGTERM, SIGUSR1 and SIGUSR2 all ask a bake to save and stop. They are blocked and polled, since PoCL's
 * compiler replaces any handler. */
#pragma once

/* Call it before any thread starts. */
void signals_block(void);

/* For a command that loads no OpenCL driver, at any time: from now on these signals and SIGHUP are only noted,
 * whichever thread they reach. */
void signals_catch(void);

/* For a child that is about to run another program. */
void signals_unblock(void);

/* The first stop signal that came, or 0 while none has. Any thread may ask, as often as it likes. */
int signals_received(void);

/* Waits for the next stop signal, and gives 0 if none came in time. */
int signals_wait(double seconds);
