nvlsim_layer(pcie
  SOURCES pcie_port.cpp
  USES core protocol kernel link)
