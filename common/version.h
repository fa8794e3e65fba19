#pragma once

#define LIGHTFARM_VERSION "1.0.0"
