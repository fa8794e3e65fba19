/* The colour of a colour temperature. */
#pragma once

/* Gives the linear Rec. 709 colour of a black body, with a luminance of 1. */
void black_body_colour(double kelvins, double colour[3]);
