target_sources(cuvio_objects PRIVATE
  container.cpp file.cpp formats.cpp languages.cpp metadata.cpp mp4_index.cpp muxer.cpp network.cpp
  numbered_files.cpp streams.cpp hls/codecs.cpp hls/folder.cpp hls/hls.cpp hls/live.cpp
  hls/playlists.cpp hls/tracks.cpp)
