#include "comm/factors.hpp"

#include <algorithm>

namespace hawser::comm {
namespace {

// An int has at most 30 factors above 1, so more slots than this only add ones.
constexpr int most_slots = 31;

bool power_exceeds(long long base, int exponent, long long limit) {
    long long power = 1;
    while (exponent-- > 0 && power <= limit) power *= base;
    return power > limit;
}

// Depth-first, over descending factors, trying the smaller candidates first.
class Search {
public:
    Search(int product, int slots) : chosen_(slots) {
        for (int divisor = 1; divisor <= product / divisor; ++divisor) {
            if (product % divisor != 0) continue;
            divisors_.push_back(divisor);
            if (divisor != product / divisor) divisors_.push_back(product / divisor);
        }
        std::sort(divisors_.begin(), divisors_.end());
        for (const int divisor : divisors_)
            if (divisor > 1 && largest_prime_of(divisor) == 1) primes_.push_back(divisor);
        fill(0, product);
    }

    const std::vector<int>& best() const { return best_; }

private:
    int largest_prime_of(int number) const {
        const auto found =
            std::find_if(primes_.rbegin(), primes_.rend(), [&](int prime) { return number % prime == 0; });
        return found == primes_.rend() ? 1 : *found;
    }

    // What every factor must reach to rival the best so far.
    int least_useful() const { return best_.empty() ? 1 : best_.back() + chosen_[0] - best_[0]; }

    void fill(int slot, int rest) {
        const int later = static_cast<int>(chosen_.size()) - slot - 1;
        const auto first = std::lower_bound(divisors_.begin(), divisors_.end(), largest_prime_of(rest));
        for (auto next = first; next != divisors_.end(); ++next) {
            const int factor = *next;
            if (factor > rest || (slot > 0 && factor > chosen_[slot - 1])) return;
            if (rest % factor != 0 || !power_exceeds(factor, later + 1, rest - 1)) continue;
            chosen_[slot] = factor;
            // Larger candidates leave less for the later factors.
            if (power_exceeds(least_useful(), later, rest / factor)) return;
            if (factor < least_useful()) continue;
            if (later > 0)
                fill(slot + 1, rest / factor);
            else if (std::lexicographical_compare(best_.rbegin(), best_.rend(), chosen_.rbegin(),
                                                  chosen_.rend()))
                best_ = chosen_;
        }
    }

    std::vector<int> divisors_;
    std::vector<int> primes_;
    std::vector<int> chosen_;
    std::vector<int> best_;
};

}  // namespace

std::vector<int> balanced_factors(int product, int count) {
    std::vector<int> factors = Search(product, std::min(count, most_slots)).best();
    factors.resize(count, 1);
    return factors;
}

}  // namespace hawser::comm
