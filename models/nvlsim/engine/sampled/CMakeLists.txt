nvlsim_layer(sampled
  SOURCES arrival_curve.cpp bundles.cpp end_queue.cpp link_use.cpp measurement.cpp measuring_run.cpp sample_book.cpp
          sampled_transport.cpp situation.cpp stream_player.cpp streams.cpp
  USES core result traffic flow fabric)
