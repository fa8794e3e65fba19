/* The values of the job's `denoise`. */
#pragma once

enum denoiser { DENOISE_AUTO, DENOISE_FILTER, DENOISE_OFF };
