// What the collectives of one engine share: the choice of algorithms, and memory to reuse.
#pragma once

#include <memory>

#include "base/result.hpp"

namespace hawser::p2p {
class Messenger;
}

namespace hawser::coll {

class Scheduler {
public:
    // Fails if the `collectives` setting names something unknown.
    static Result<std::unique_ptr<Scheduler>> create(p2p::Messenger& messenger);
};

}  // namespace hawser::coll
