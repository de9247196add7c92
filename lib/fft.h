// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <complex>
#include <vector>

namespace gr::jed
{

/// An unscaled inverse transform in place. The size must be a power of two.
void inverse_fft(std::vector<std::complex<float>>& values);

} // namespace gr::jed
