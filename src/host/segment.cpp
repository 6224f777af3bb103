#include "host/segment.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/shortage.hpp"
#include "host/host_choices.hpp"
#include "host/system_v.hpp"

namespace hawser::host {
namespace {

// A segment that is mapped whole may take an eighth of `ulimit -v`. Beyond that, a network harms less.
constexpr std::size_t limit_per_whole_segment = 8;

std::size_t pairs_among(std::size_t members) { return members * (members - 1) / 2; }

}  // namespace

Segment::Segment(int descriptor, std::size_t members, const Shape& shape)
    : descriptor_(descriptor),
      shape_(shape),
      members_at_(rounded_up(members * sizeof(Mailbox), page_bytes())),
      pairs_at_(members_at_ + members * shape.member_bytes),
      bytes_(pairs_at_ + pairs_among(members) * pair_stride()) {}

Result<std::optional<Segment>> Segment::attach(int descriptor, int members, int own, const Shape& shape) {
    if (members > most_members)
        return Error{Fault::invalid, fmt::format("a host may have {} ranks, not {}", most_members, members)};
    Segment segment(descriptor, members, shape);
    if (Result<> located = segment.locate(); !located) return located.error();
    if (!segment.file_offset_ && !segment.system_v_.start()) return std::optional<Segment>();

    Result<View> mailboxes = segment.map(0, segment.members_at_);
    if (!mailboxes) return mailboxes.error();
    Result<View> part = segment.map(segment.part_of(own), shape.member_bytes);
    if (!part) return part.error();
    // It is made now, because it is wanted just when address space has run out.
    Result<Mapping> buffer = Mapping::anonymous(rounded_up(shape.largest_read, page_bytes()), page_bytes());
    if (!buffer) return buffer.error();
    segment.mailboxes_ = std::move(*mailboxes);
    segment.own_part_ = std::move(*part);
    segment.read_buffer_ = std::move(*buffer);
    return std::optional(std::move(segment));
}

// The first member to come makes the segment, and the others read where it is.
Result<> Segment::locate() {
    LockedFile file(descriptor_);
    Result<HostChoices> choices = HostChoices::read(file);
    if (!choices) return choices.error();
    BlockId id{choices->segment_kind, choices->segment_key};
    if (!choices->segment_sought) {
        if (const Result<std::uint64_t> offset = file.allocate(bytes_)) {
            id = {BlockId::Kind::in_file, *offset};
        } else if (bytes_ <= address_space_limit() / limit_per_whole_segment) {
            if (Result<SystemVMemory> memory = create_system_v(bytes_, page_bytes())) {
                id = {BlockId::Kind::system_v, static_cast<std::uint64_t>(memory->id)};
                system_v_ = std::move(memory->mapping);
            }
        }
        const HostChoices made{choices->transports, true, id.kind, id.key};
        if (Result<> written = made.write(file); !written) return written;
    } else if (id.kind == BlockId::Kind::system_v) {
        Result<Mapping> mapping = attach_system_v(static_cast<int>(id.key), bytes_, page_bytes());
        if (!mapping) return mapping.error();
        system_v_ = std::move(*mapping);
    }
    if (id.kind == BlockId::Kind::in_file) file_offset_ = id.key;
    if (id.kind == BlockId::Kind::system_v) system_v_.leave_out_of_dumps();
    return {};
}

Result<Segment::View> Segment::map(std::size_t offset, std::size_t bytes) const {
    if (!file_offset_) return View{system_v_.start() + offset, {}, {}};
    Result<Mapping> mapping = Mapping::of(descriptor_, *file_offset_ + offset, bytes);
    if (!mapping) return mapping.error();
    return View{mapping->start(), std::move(*mapping), {}};
}

Result<Segment::View> Segment::map_pair(int member, int other) const {
    const std::size_t pair = pairs_among(std::max(member, other)) + std::min(member, other);
    Result<View> view = map(pairs_at_ + pair * pair_stride(), pair_stride());
    // If all pairs' parts started a page, the lines that a member polls would compete for one set of its
    // cache.
    const std::size_t places = (pair_stride() - shape_.pair_bytes) / false_sharing_range + 1;
    if (view) view->start += (member + other) % places * false_sharing_range;
    return view;
}

Segment::View Segment::map_part(int member, std::size_t offset, std::size_t bytes) const {
    std::optional<AddressSpaceGrant> grant =
        file_offset_ ? AddressSpaceGrant::request(bytes) : AddressSpaceGrant();
    if (!grant) return {};
    Result<View> view = map(part_of(member) + offset, bytes);
    if (!view) return {};
    view->grant = std::move(*grant);
    return std::move(*view);
}

Result<const std::byte*> Segment::read_part(int member, std::size_t offset, std::size_t bytes) const {
    const auto from = static_cast<off_t>(file_offset_.value_or(0) + part_of(member) + offset);
    bytes = std::min(bytes, shape_.largest_read);
    const auto read = [&] { return pread(descriptor_, read_buffer_.start(), bytes, from); };
    if (despite_shortage(read) != static_cast<ssize_t>(bytes)) return system_error("reading shared memory");
    return static_cast<const std::byte*>(read_buffer_.start());
}

}  // namespace hawser::host
