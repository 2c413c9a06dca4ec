nvlsim_layer(topology
  SOURCES
    bisection.cpp blueprint.cpp cables.cpp graphviz.cpp inferred_system.cpp multicast.cpp names.cpp path_search.cpp place.cpp
    rings.cpp routes.cpp smi_matrix.cpp topology.cpp
  USES core protocol)
