import java.util.Map;
import java.util.Set;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.server.policy.CreateTopicPolicy;

/** Holds each new topic to the documented limits of the managed service that its name mentions. */
public class ServicePolicy implements CreateTopicPolicy {
    static final long MIB = 1 << 20;
    static final Set<String> SERVERLESS = Set.of(
        "cleanup.policy", "compression.type", "max.message.bytes", "message.timestamp.difference.max.ms",
        "message.timestamp.type", "retention.bytes", "retention.ms");

    public void validate(RequestMetadata request) {
        request.configs().forEach((name, value) -> {
            if (!allows(request.topic(), name, value)) {
                throw new PolicyViolationException("Config property '" + name + "' may not be '" + value + "'.");
            }
        });
    }

    static boolean allows(String topic, String name, String value) {
        boolean tooLarge = name.equals("max.message.bytes") && Long.parseLong(value) > 8 * MIB;
        if (topic.contains("confluent")) {
            return switch (name) {
                case "segment.bytes" -> Long.parseLong(value) >= 50 * MIB;
                case "segment.ms" -> Long.parseLong(value) >= 4 * 3_600_000;
                case "min.cleanable.dirty.ratio" -> false;
                default -> !tooLarge;
            };
        }
        if (topic.contains("serverless")) return SERVERLESS.contains(name) && !tooLarge;
        if (topic.contains("express")) return !name.startsWith("segment.");
        return !(topic.contains("uncompacted") && value.equals("compact"));
    }

    public void configure(Map<String, ?> configs) {}

    public void close() {}
}
