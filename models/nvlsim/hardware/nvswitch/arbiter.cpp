#include "nvlsim/hardware/nvswitch/arbiter.h"

#include "nvlsim/hardware/nvswitch/iterative_arbiter.h"
#include "nvlsim/hardware/nvswitch/narrow_port_mask.h"
#include "nvlsim/hardware/nvswitch/wavefront_arbiter.h"

namespace nvlsim {

template <class Mask>
PolicyCatalog<BasicArbiter<Mask>>& arbiters() {
  static PolicyCatalog<BasicArbiter<Mask>> catalog(
      "switch.arbiter", {
                            {"islip", factory_of<IterativeArbiter<Mask, Islip>>()},
                            {"round_robin", factory_of<IterativeArbiter<Mask, RoundRobin>>()},
                            {"lru", factory_of<IterativeArbiter<Mask, LeastRecentlyUsed>>()},
                            {"oldest_first", factory_of<IterativeArbiter<Mask, OldestFirst>>()},
                            {"pim", factory_of<IterativeArbiter<Mask, Pim>>()},
                            {"wavefront", factory_of<WavefrontArbiter<Mask>>()},
                        });
  return catalog;
}

template PolicyCatalog<Arbiter>& arbiters<PortMask>();
template PolicyCatalog<BasicArbiter<NarrowPortMask>>& arbiters<NarrowPortMask>();

}  // namespace nvlsim
