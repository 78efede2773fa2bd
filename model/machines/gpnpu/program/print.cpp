#include "machines/gpnpu/program/print.hpp"

#include "machines/gpnpu/program/tiles_json.hpp"

#include "core/containers.hpp"

namespace npusim::gpnpu {
namespace {

using PrintedJson = nlohmann::ordered_json;

PrintedJson buffer_json(const char* memory, const char* role, Span span) {
  return {{"memory", memory},
          {"role", role},
          {"address", span.address.count()},
          {"bytes", span.size.count()}};
}

PrintedJson buffers_json(const Program& program, const Region& region) {
  PrintedJson buffers = PrintedJson::array();
  for (size_t i = 0; i < region.lrm.size(); ++i) {
    const LrmBuffer& buffer = region.lrm[i];
    if (buffer.span.size.zero()) continue;
    const char* moved = i < region.loads.size() ? "load" : "store";
    const bool is_moved = i < region.loads.size() + region.stores.size();
    buffers.push_back(buffer_json("lrm", is_moved ? moved : "work", buffer.span));
    buffers.back()["live"] = {buffer.first, buffer.last};
  }
  for (const auto& [role, transfers] :
       {std::pair("load", &region.loads), std::pair("broadcast", &region.broadcasts),
        std::pair("store", &region.stores)}) {
    for (const Transfer& transfer : *transfers) {
      buffers.push_back(buffer_json("ocm", role, transfer.ocm));
      buffers.back()["tensor"] = transfer.piece;
      buffers.back()["moved_bytes"] = transfer.bytes.count();
      buffers.back()["streamed"] = transfer.stream != kNoStream;
    }
  }
  if (!region.weights.zero()) {
    const bool is_resident = region.weight_source == WeightSource::resident;
    buffers.push_back(buffer_json("ocm", "weights",
                                  is_resident ? region.resident_weights : program.weights.buffer));
  }
  return buffers;
}

PrintedJson stage_json(const Stage& stage) {
  constexpr const char* cadences[] = {"every_chunk", "first_chunk", "last_chunk"};
  const Instructions& block = stage.instructions;
  PrintedJson json{{"at", cadences[static_cast<int>(stage.cadence)]},
                   {"precision", name_of(stage.precision)},
                   {"weight_bytes", stage.weights.count()}};
  for (const auto& [name, count] :
       {std::pair("mac", block.mac), std::pair("drain", block.drain),
        std::pair("simple", block.simple), std::pair("requantize", block.requantize),
        std::pair("nonlinear", block.nonlinear), std::pair("divide", block.divide),
        std::pair("gather", block.gather), std::pair("hop", block.hop),
        std::pair("crossing", block.crossing)}) {
    if (count != 0) json[name] = count;
  }
  return json;
}

PrintedJson share_json(const Program& program, const Region& region) {
  std::vector<PrintedJson> stages = mapped(region.stages, stage_json);
  for (const Stage& stage : region.leftover_stages)
    stages.emplace_back(stage_json(stage))["leftover"] = true;
  return {{"tiles", tiles_json(region)},
          {"buffers", buffers_json(program, region)},
          {"stages", stages}};
}

}  // namespace

nlohmann::ordered_json region_json(const Program& program, size_t index) {
  PrintedJson json = share_json(program, program.regions[index]);
  for (const Program& partner : program.partners) {
    const Region& share = partner.regions[index];
    if (!share.is_idle()) json["partners"].push_back(share_json(partner, share));
  }
  return json;
}

}  // namespace npusim::gpnpu
