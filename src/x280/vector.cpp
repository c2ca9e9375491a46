// The V extension: its configuration, its rules for operands, and the loops over elements.
#include "x280/vector.h"

#include <algorithm>

namespace ttcpu::x280 {
namespace {

using Shape = LaneOperation::Shape;

constexpr u64 kIllegalType = u64{1} << 63;
constexpr u32 kVectorBits = 8 * kVectorBytes, kBitsPerCycle = 256, kMerge = 23, kMoveWhole = 39;

u32 element_width(u64 vtype) { return 8U << field(u32(vtype), 3, 3); }

/// VLMAX, or 0 if the type is reserved.
u32 most_elements(u64 vtype) {
    const auto multiplier = i32(extend(vtype, 3));
    const u32 width = element_width(vtype);
    if (vtype > 0xFF || width << std::max(-multiplier, 0) > 64) return 0;
    return (multiplier >= 0 ? kVectorBits << multiplier : kVectorBits >> -multiplier) / width;
}

void configure(Core& core, u32 word) {
    Hart& hart = core.hart;
    const u32 rd = field(word, 7, 5), rs1 = field(word, 15, 5);
    const bool has_immediate_length = word >> 30 == 3;
    require_legal(word >> 30 != 2 || word >> 25 == 0x40, word);
    const u64 type = word >> 30 == 2 ? hart.x[field(word, 20, 5)] : field(word, 20, has_immediate_length ? 10 : 11);
    const u64 wanted = has_immediate_length ? rs1 : rs1 != 0 ? hart.x[rs1] : rd != 0 ? ~u64{0} : hart.vl;
    hart.vtype = most_elements(type) == 0 ? kIllegalType : type;
    hart.vl = std::min<u64>(wanted, most_elements(type));
    core.set_x(rd, hart.vl);
}

void move_whole_registers(Hart& hart, u32 word) {
    const u32 count = field(word, 15, 5) + 1, vd = field(word, 7, 5), vs2 = field(word, 20, 5);
    require_legal(flag(word, 25) && 8 % count == 0 && vd % count == 0 && vs2 % count == 0, word);
    const u64 bytes = count * kVectorBytes, start = std::min(hart.vstart * element_width(hart.vtype) / 8, bytes);
    std::memmove(hart.v.data() + vd * kVectorBytes + start, hart.v.data() + vs2 * kVectorBytes + start, bytes - start);
}

const LaneOperation* lane_operation(Form form, u32 function) {
    static const auto table = [] {
        std::array<std::array<const LaneOperation*, 64>, kConfigure> found{};
        for (const auto operations : {integer_operations(), float_operations()})
            for (const LaneOperation& operation : operations)
                for (u32 n = 0; n < kConfigure; ++n)
                    if (flag(operation.forms, n)) found[n][operation.function] = &operation;
        return found;
    }();
    return table[form][function];
}

Lane lane_for(const VectorInstruction& in, u32 result_width) {
    in.require(!in.is_float() || in.sew >= 16);
    const FloatUnit unit = in.is_float() ? in.float_unit(result_width) : FloatUnit{{}, {}, in.hart.fflags};
    return {.width = in.sew, .unit = unit, .hart = in.hart};
}

/// Brings an operand of `width` bits to the form that Lane describes.
[[gnu::always_inline]] inline u64 widened(const VectorInstruction& in, Lane& lane, u64 value, u32 width,
                                          bool has_sign) {
    if (has_sign) return u64(extend(value, width));
    if (!in.is_float() || width == lane.unit.format.width()) return value;
    return lane.unit.convert(Format::of_width(width), value);
}

void apply_to_each(const VectorInstruction& in, const LaneOperation& operation) {
    const auto has = [shape = operation.shape](Shape part) { return (shape & part) != 0; };
    const u32 result_width = has(Shape::kWideResult) ? 2 * in.sew : in.sew;
    const Group to = in.destination(has(Shape::kMaskResult) ? 1 : result_width);
    const Group first = in.source(in.vs2, has(Shape::kWideA) ? 2 * in.sew : in.sew, to);
    const Group second = in.has_scalar() ? first : in.source(in.vs1, in.sew, to);
    if (has(Shape::kCarries) && !has(Shape::kMaskResult))
        in.require(in.is_masked || (in.function == kMerge && in.vs2 == 0));
    Lane lane = lane_for(in, result_width);
    const u64 scalar = in.has_scalar() ? in.scalar(has(Shape::kShift)) & ones(in.sew) : 0;
    for (u64 index = in.hart.vstart; index < in.hart.vl; ++index) {
        if (has(Shape::kCarries)) {
            lane.carry = u64(in.is_masked ? in.mask_bit(index) : in.function == kMerge);
        } else if (!in.is_active(index)) {
            continue;
        }
        lane.a = widened(in, lane, first.get(index), first.width, has(Shape::kSignedA));
        lane.b = widened(in, lane, in.has_scalar() ? scalar : second.get(index), in.sew, has(Shape::kSignedB));
        lane.d = to.get(index);
        to.set(index, operation.compute(lane));
    }
}

// Even the sums that may take any order take that of the elements.
void reduce(const VectorInstruction& in, const LaneOperation& operation) {
    const bool has_sign = (operation.shape & Shape::kSigned) != 0;
    const u32 width = (operation.shape & Shape::kWideResult) != 0 ? 2 * in.sew : in.sew;
    const Group from = in.group(in.vs2, in.sew);
    in.require(in.hart.vstart == 0);
    Lane lane = lane_for(in, width);
    lane.b = widened(in, lane, in.single(in.vs1, width).get(0), width, has_sign);
    in.for_each_active([&](u64 index) {
        lane.a = widened(in, lane, from.get(index), in.sew, has_sign);
        lane.b = operation.compute(lane);
    });
    if (in.hart.vl != 0) in.single(in.vd, width).set(0, lane.b);
}

}  // namespace

VectorInstruction::VectorInstruction(Core& on, u32 encoding)
    : core(on),
      hart(on.hart),
      word(encoding),
      vd(field(word, 7, 5)),
      vs1(field(word, 15, 5)),
      vs2(field(word, 20, 5)),
      function(word >> 26),
      form(Form(field(word, 12, 3))),
      is_masked(!flag(word, 25)),
      sew(element_width(hart.vtype)),
      vlmax(most_elements(hart.vtype)) {
    require(vlmax != 0);
    if (hart.vl != 0) hart.stalled += (hart.vl * sew - 1) / kBitsPerCycle;
}

Group VectorInstruction::single(u32 index, u32 width) const {
    require(width <= 64);
    return {index, 1, width, false, &hart.v[index * kVectorBytes]};
}

Group VectorInstruction::group(u32 first, u32 width) const {
    Group result = single(first, width);
    result.count = std::max(vlmax * width / kVectorBits, 1U);
    result.is_fraction = vlmax * width < kVectorBits;
    require(result.count <= 8 && first % result.count == 0);
    return result;
}

Group VectorInstruction::destination(u32 width) const {
    require(!is_masked || vd != 0 || width == 1);
    return group(vd, width);
}

Group VectorInstruction::source(u32 first, u32 width, const Group& to) const {
    const Group from = group(first, width);
    if (from.overlaps(to) && width != to.width)
        require(width > to.width ? first == to.first : !from.is_fraction && first + from.count == to.first + to.count);
    return from;
}

Group VectorInstruction::apart_from(const Group& to, u32 first, u32 width) const {
    const Group from = group(first, width);
    require(!from.overlaps(to));
    return from;
}

u64 VectorInstruction::scalar(bool has_unsigned_immediate) const {
    if (form == kIvi) return has_unsigned_immediate ? vs1 : u64(extend(vs1, 5));
    return form == kFvf ? float_unit(sew).format.unboxed(hart.f[vs1]) : hart.x[vs1];
}

FloatUnit VectorInstruction::float_unit(u32 width) const {
    require(width >= 16 && width <= 64);
    core.use_floats(word);
    return {Format::of_width(width), core.rounding(7, word), hart.fflags};
}

void execute_vector(Core& core, u32 word) {
    core.use_vectors(word);
    const auto form = Form(field(word, 12, 3));
    if (form == kConfigure) {
        configure(core, word);
    } else if (form == kIvi && word >> 26 == kMoveWhole) {
        move_whole_registers(core.hart, word);
    } else if (const VectorInstruction in(core, word);
               const LaneOperation* operation = lane_operation(form, word >> 26)) {
        (operation->shape & Shape::kReduces) != 0 ? reduce(in, *operation) : apply_to_each(in, *operation);
    } else {
        in.require(execute_permutation(in) || execute_mask_operation(in) || execute_unary(in));
    }
    core.hart.vstart = 0;
}

}  // namespace ttcpu::x280
