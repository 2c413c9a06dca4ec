#include "nvlsim/hardware/nvswitch/arbiter.h"

#include "nvlsim/hardware/nvswitch/iterative_arbiter.h"
#include "nvlsim/hardware/nvswitch/wavefront_arbiter.h"

namespace nvlsim {

PolicyCatalog<Arbiter>& arbiters() {
  static PolicyCatalog<Arbiter> catalog("switch.arbiter",
                                        {
                                            {"islip", factory_of<IterativeArbiter<Islip>>()},
                                            {"round_robin", factory_of<IterativeArbiter<RoundRobin>>()},
                                            {"lru", factory_of<IterativeArbiter<LeastRecentlyUsed>>()},
                                            {"oldest_first", factory_of<IterativeArbiter<OldestFirst>>()},
                                            {"pim", factory_of<IterativeArbiter<Pim>>()},
                                            {"wavefront", factory_of<WavefrontArbiter>()},
                                        });
  return catalog;
}

}  // namespace nvlsim
