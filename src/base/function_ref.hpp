#pragma once

#include <type_traits>
#include <utility>

namespace hawser {

// Calls something that it does not own, through one pointer and with no allocation.
template <typename Signature>
class FunctionRef;

template <typename Returned, typename... Arguments>
class FunctionRef<Returned(Arguments...)> {
public:
    FunctionRef() = default;

    template <typename Callable,
              typename = std::enable_if_t<!std::is_same_v<std::remove_cvref_t<Callable>, FunctionRef>>>
    FunctionRef(Callable&& callable)
        : target_(const_cast<void*>(static_cast<const void*>(&callable))),
          invoke_([](void* target, Arguments... arguments) -> Returned {
              return (*static_cast<std::remove_reference_t<Callable>*>(target))(arguments...);
          }) {}

    // `Method` is a member of the owner, or a function that takes the owner first.
    template <auto Method, typename Owner>
    static FunctionRef to(Owner& owner) {
        FunctionRef bound;
        bound.target_ = &owner;
        bound.invoke_ = [](void* target, Arguments... arguments) -> Returned {
            if constexpr (std::is_member_pointer_v<decltype(Method)>)
                return (static_cast<Owner*>(target)->*Method)(arguments...);
            else
                return Method(*static_cast<Owner*>(target), arguments...);
        };
        return bound;
    }

    explicit operator bool() const { return invoke_ != nullptr; }
    Returned operator()(Arguments... arguments) const { return invoke_(target_, arguments...); }

private:
    void* target_ = nullptr;
    Returned (*invoke_)(void*, Arguments...) = nullptr;
};

}  // namespace hawser
