<?xml version="1.0" encoding="UTF-8"?>
<!-- Beam's job server as one jar, made from Beam's runner library: mvn -f job-server.pom.xml -P flink package, or -P spark. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>shardsmith</groupId>
  <artifactId>job-server</artifactId>
  <version>1</version>

  <properties>
    <beam.version>2.77.0</beam.version>
    <jar.folder>${project.basedir}/target</jar.folder>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
  </properties>

  <profiles>
    <profile>
      <id>flink</id>
      <properties>
        <runner>flink-1.20</runner>
        <driver>org.apache.beam.runners.flink.FlinkJobServerDriver</driver>
      </properties>
    </profile>
    <profile>
      <id>spark</id>
      <properties>
        <runner>spark-3</runner>
        <driver>org.apache.beam.runners.spark.SparkJobServerDriver</driver>
      </properties>
    </profile>
  </profiles>

  <dependencies>
    <dependency>
      <groupId>org.apache.beam</groupId>
      <artifactId>beam-runners-${runner}</artifactId>
      <version>${beam.version}</version>
      <exclusions>
        <!-- Spark brings its own. -->
        <exclusion><groupId>org.apache.spark</groupId><artifactId>*</artifactId></exclusion>
      </exclusions>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-simple</artifactId>
      <version>2.0.16</version>
    </dependency>
  </dependencies>

  <build>
    <directory>${jar.folder}</directory>
    <finalName>job-server</finalName>
    <plugins>
      <plugin>
        <artifactId>maven-shade-plugin</artifactId>
        <version>3.6.0</version>
        <executions>
          <execution>
            <phase>package</phase>
            <goals><goal>shade</goal></goals>
            <configuration>
              <createDependencyReducedPom>false</createDependencyReducedPom>
              <filters>
                <filter>
                  <artifact>*:*</artifact>
                  <excludes>
                    <exclude>META-INF/*.SF</exclude>
                    <exclude>META-INF/*.DSA</exclude>
                    <exclude>META-INF/*.RSA</exclude>
                    <!-- For newer Javas than the plugin can read. -->
                    <exclude>META-INF/versions/2*/**</exclude>
                  </excludes>
                </filter>
              </filters>
              <relocations>
                <!-- Spark's class path has a much older Guava. -->
                <relocation>
                  <pattern>com.google.common</pattern>
                  <shadedPattern>shaded.com.google.common</shadedPattern>
                </relocation>
              </relocations>
              <transformers>
                <transformer implementation="org.apache.maven.plugins.shade.resource.ServicesResourceTransformer"/>
                <transformer implementation="org.apache.maven.plugins.shade.resource.ManifestResourceTransformer">
                  <mainClass>${driver}</mainClass>
                </transformer>
              </transformers>
            </configuration>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>
</project>
