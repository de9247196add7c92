// SPDX-License-Identifier: GPL-3.0-or-later
#include "fft.h"
#include "random.h"

namespace gr::jed
{

// GNU Radio's transform is not used because the synthesiser also builds without it.
void inverse_fft(std::vector<std::complex<float>>& values)
{
    const std::size_t size = values.size();
    std::vector<std::complex<float>> next(size);
    // Stockham's order, which needs no bit reversal.
    for (std::size_t done = 1, run = size / 2; done < size; done *= 2, run /= 2) {
        const auto step = std::polar(1.0, pi / done);
        std::complex<double> twiddle = 1;
        for (std::size_t k = 0; k < done; ++k, twiddle *= step)
            for (std::size_t n = 0; n < run; ++n) {
                const auto even = values[2 * k * run + n];
                const auto odd = values[(2 * k + 1) * run + n] * std::complex<float>(twiddle);
                next[k * run + n] = even + odd;
                next[(k + done) * run + n] = even - odd;
            }
        values.swap(next);
    }
}

} // namespace gr::jed
