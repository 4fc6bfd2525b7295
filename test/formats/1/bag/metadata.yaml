rosbag2_bagfile_information:
  compression_format: ''
  compression_mode: ''
  duration:
    nanoseconds: 19100000000
  files:
  - duration:
      nanoseconds: 19100000000
    message_count: 192
    path: bag_0.mcap
    starting_time:
      nanoseconds_since_epoch: 1798876045790629270
  message_count: 192
  relative_file_paths:
  - bag_0.mcap
  starting_time:
    nanoseconds_since_epoch: 1798876045790629270
  storage_identifier: mcap
  topics_with_message_count:
  - message_count: 192
    topic_metadata:
      name: /pole/state
      offered_qos_profiles: ''
      serialization_format: cdr
      type: sensor_msgs/msg/JointState
  version: 5
