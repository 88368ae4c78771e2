#include "schema/convert.h"

namespace bloomgrid::wire {

void write(FilterSpec::Builder out, const bloomgrid::FilterSpec& spec) {
  out.setCapacity(spec.capacity);
  out.setErrorRate(spec.error_rate);
  out.setLayout(static_cast<Layout>(spec.layout));
  out.setExpansion(spec.expansion);
  out.setPartitions(spec.partitions);
  out.setBits(spec.bits);
  out.setHashes(spec.hashes);
  out.setWindowMillis(spec.window_millis);
}

bloomgrid::FilterSpec read(FilterSpec::Reader in) {
  return {.capacity = in.getCapacity(),
          .error_rate = in.getErrorRate(),
          .layout = static_cast<bloomgrid::Layout>(in.getLayout()),
          .expansion = in.getExpansion(),
          .partitions = in.getPartitions(),
          .bits = in.getBits(),
          .hashes = in.getHashes(),
          .window_millis = in.getWindowMillis()};
}

void write(Hashing::Builder out, const bloomgrid::Hashing& hashing) {
  out.setFunction(static_cast<Hashing::Function>(hashing.function));
  out.setSeed(hashing.seed);
  out.setName(pack(hashing.name));
}

bloomgrid::Hashing read(Hashing::Reader in) {
  return {static_cast<HashFunction>(in.getFunction()), in.getSeed(), to_string(in.getName())};
}

void write(LayerShape::Builder out, const bloomgrid::LayerShape& shape) {
  out.setLines(shape.lines);
  out.setKeyLimit(shape.key_limit);
  out.setLinesPerKey(shape.lines_per_key);
  out.setBitsPerLine(shape.bits_per_line);
}

bloomgrid::LayerShape read(LayerShape::Reader in) {
  return {.lines = in.getLines(),
          .key_limit = in.getKeyLimit(),
          .lines_per_key = in.getLinesPerKey(),
          .bits_per_line = in.getBitsPerLine()};
}

void write(FilterPlan::Builder out, const bloomgrid::FilterPlan& plan) {
  write(out.initSpec(), plan.spec);
  write(out.initFirstLayer(), plan.first_layer);
}

bloomgrid::FilterPlan read(FilterPlan::Reader in) {
  return {.spec = read(in.getSpec()), .first_layer = read(in.getFirstLayer())};
}

void write(Generation::Builder out, const bloomgrid::Generation& generation) {
  out.setOf(raw(generation.of));
  out.setNumber(generation.number);
}

bloomgrid::Generation read(Generation::Reader in) { return {FilterId{in.getOf()}, in.getNumber()}; }

void write(Extent::Builder out, const bloomgrid::Extent& extent) {
  out.setId(extent.id.packed());
  out.setNext(extent.next.packed());
  out.setGeneration(extent.id.generation);
  out.setNextGeneration(extent.next.generation);
  out.setLayerCount(extent.layer_count);
  out.setBytes(pack(extent.bytes));
}

bloomgrid::Extent read(Extent::Reader in) {
  return {ExtentId::unpack(in.getId(), in.getGeneration()),
          ExtentId::unpack(in.getNext(), in.getNextGeneration()), in.getLayerCount(),
          to_string(in.getBytes())};
}

void write(Error::Builder out, const bloomgrid::Error& error) {
  out.setCode(static_cast<Error::Code>(error.code()));
  out.setMessage(error.what());
}

bloomgrid::Error read(Error::Reader in) {
  return {static_cast<ErrorCode>(in.getCode()), in.getMessage().cStr()};
}

}  // namespace bloomgrid::wire
