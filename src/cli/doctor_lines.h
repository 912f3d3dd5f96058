#pragma once

#include "link/line_reader.h"
