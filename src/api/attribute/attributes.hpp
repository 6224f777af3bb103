// Keyvals, and the attributes that programs cache on objects of any kind.
//
// All of it runs under the lock and throws Failure. Callbacks run unlocked and may call MPI, so the
// caller holds a Ref to the object for as long as set, erase, clear or copy_to runs.
#pragma once

#include <cstdint>
#include <vector>

#include "api/types.hpp"
#include "base/ref.hpp"

namespace hawser::api {

// These two are whole procedures but for enter(): they check their pointers.
void create_keyval(Kind kind, CopyCallback copy, DeleteCallback erase, void* extra_state, int* keyval);
void free_keyval(Kind kind, int* keyval);

// For a keyval that exists.
void set_keyval_callbacks(int keyval, CopyCallback copy, DeleteCallback erase);

// The object that attributes are on, as callbacks are told of it. Any handle converts to one.
struct AttributeOwner {
    template <Kind K>
    AttributeOwner(Handle<K> handle) : kind(K), bits(handle.bits) {}

    Kind kind;
    std::uint32_t bits;
};

class Keyval;

// Destroying it runs no callback: call clear() first, while the owner's handle still works.
class Attributes {
public:
    Attributes();
    ~Attributes();

    void set(AttributeOwner owner, int keyval, void* value);
    // Takes the procedure's own output arguments, and checks them.
    void get(AttributeOwner owner, int keyval, void* attribute_val, int* flag) const;
    void erase(AttributeOwner owner, int keyval);

    // Deletes the last set first. One whose callback fails stays, with those set before it.
    void clear(AttributeOwner owner);

    // Runs the copy callbacks. If one fails, what was copied is deleted again, and the caller
    // removes the new object's handle.
    void copy_to(AttributeOwner owner, Attributes& copies, AttributeOwner new_owner) const;

private:
    struct Entry;

    // Returns the delete callback's code.
    int try_erase(AttributeOwner owner, const Ref<Keyval>& key);
    // Deletes them all, whatever their callbacks return.
    void discard(AttributeOwner owner);

    std::vector<Entry> entries_;
};

}  // namespace hawser::api
